# shellcheck shell=bash
# Sourced by the other scripts.

# Installs those of the named Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        cat >&2 <<EOF
This is not Debian or Ubuntu, so nothing is installed for you. There the packages are:
  $*
The Vulkan loader, a driver and SPIRV-Tools are enough to run cases; glslang adds GLSL and HLSL.
  Fedora  vulkan-loader mesa-vulkan-drivers spirv-tools glslang
  Arch    vulkan-icd-loader vulkan-swrast spirv-tools glslang
  macOS   brew install vulkan-loader molten-vk spirv-tools glslang
EOF
        return
    fi
    for package in "$@"; do
        if [ "$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | sort -u | grep -cx installed)" = 0 ]; then
            missing+=("$package")
        fi
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs conda-forge's packages in the folder that is named first, unless they are there.
install_from_conda_forge() {
    local prefix=$1
    shift
    [ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, which fetches these from conda-forge: $*" >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/installed"
}

# What a sweep needs, and a linker for the build.
# shellcheck disable=SC2034  # The scripts that source this one use it.
run_packages=(libvulkan1 mesa-vulkan-drivers spirv-tools glslang-tools gcc libc6-dev)
