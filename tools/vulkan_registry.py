#!/usr/bin/env python3
"""Prints src/exec/registry.txt, from the vk.xml of Khronos's Vulkan-Headers.

Usage: tools/vulkan_registry.py path/to/vk.xml > src/exec/registry.txt
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from xml.etree.ElementTree import Element, parse

HEADER = """\
# Made by tools/vulkan_registry.py from Khronos's Vulkan registry (vk.xml 1.4.{patch}, Apache-2.0 OR MIT).
#   features VERSION|EXTENSION,... STRUCTURE_TYPE NAME...   the flags of a feature structure, in order
#   spirv CAPABILITY|SPV_EXTENSION NAME...                  any one of the names allows it
#   extensions VERSION|- NAME...                            extensions, and the version that includes them
#   depends EXTENSION NAME+NAME...                          what it needs beyond Vulkan 1.2: any one of these groups"""

# gtest needs the first of these, and asks for no more than the second.
OLDEST, NEWEST = "1.2", "1.3"

CORE_STRUCTURES = {
    "1.0": "VkPhysicalDeviceFeatures",
    "1.1": "VkPhysicalDeviceVulkan11Features",
    "1.2": "VkPhysicalDeviceVulkan12Features",
    "1.3": "VkPhysicalDeviceVulkan13Features",
}


def is_for_vulkan(element: Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def version_of(name: str) -> str | None:
    match = re.fullmatch(r"VK_(?:\w+_)?VERSION_(\d)_(\d)", name)
    return f"{match[1]}.{match[2]}" if match else None


class Registry:
    def __init__(self, root: Element) -> None:
        self.root = root
        self.extensions = {
            it.attrib["name"]: it for it in root.findall("extensions/extension") if is_for_vulkan(it, "supported")
        }
        self.structures = {it.attrib["name"]: it for it in root.findall("types/type[@category='struct']")}
        self.numbers = dict(self.structure_types())

    def structure_types(self) -> Iterator[tuple[str, int]]:
        for owner in self.root.findall("feature") + self.root.findall("extensions/extension"):
            for enum in owner.findall("require/enum[@extends='VkStructureType']"):
                if "value" in enum.attrib:
                    yield enum.attrib["name"], int(enum.attrib["value"])
                elif "offset" in enum.attrib:
                    block = int(enum.get("extnumber", owner.attrib["number"])) - 1
                    yield enum.attrib["name"], 1_000_000_000 + 1000 * block + int(enum.attrib["offset"])

    def flags(self, structure: str) -> list[str]:
        members = [it for it in self.structures[structure].findall("member") if is_for_vulkan(it)]
        return [it.findtext("name", "") for it in members if it.findtext("type") == "VkBool32"]

    def features_row(self, providers: list[str], structure: str) -> str:
        # The features of 1.0 are the body of another structure.
        headed = "VkPhysicalDeviceFeatures2" if structure == CORE_STRUCTURES["1.0"] else structure
        number = self.numbers[self.structures[headed][0].attrib["values"]]
        return f"features {','.join(providers)} {number} {' '.join(self.flags(structure))}"

    def features(self) -> Iterator[str]:
        providers: dict[str, list[str]] = {}
        for name, extension in sorted(self.extensions.items(), key=lambda item: vendor_order(item[0])):
            for used in extension.findall("require/type"):
                structure = self.structures.get(used.attrib["name"])
                while structure is not None and "alias" in structure.attrib:
                    structure = self.structures[structure.attrib["alias"]]
                if structure is not None and "VkPhysicalDeviceFeatures2" in structure.get("structextends", ""):
                    providers.setdefault(structure.attrib["name"], []).append(name)
        yield from (self.features_row([version], structure) for version, structure in CORE_STRUCTURES.items())
        always = {flag for version, it in CORE_STRUCTURES.items() if version <= OLDEST for flag in self.flags(it)}
        for name, extensions in providers.items():
            if not always.issuperset(self.flags(name)):
                yield self.features_row(list(dict.fromkeys(extensions)), name)

    def spirv(self) -> Iterator[str]:
        for item in self.root.findall("spirvcapabilities/*") + self.root.findall("spirvextensions/*"):
            names = list(dict.fromkeys(filter(None, map(allowing_name, item.findall("enable")))))
            if f"vulkan{OLDEST}" in names:
                names = [f"vulkan{OLDEST}"]
            if names:
                yield f"spirv {item.attrib['name']} {' '.join(names)}"

    def included_by(self, extension: str) -> str:
        version = version_of(self.extensions[extension].get("promotedto", ""))
        return version if version and version <= NEWEST else "-"

    def extension_rows(self) -> Iterator[str]:
        for version in ["1.1", "1.2", "1.3", "-"]:
            names = sorted(name for name in self.extensions if self.included_by(name) == version)
            yield from (f"extensions {version} {line}" for line in textwrap.wrap(" ".join(names), 400))

    def dependencies(self) -> Iterator[str]:
        for name, extension in sorted(self.extensions.items()):
            tokens = re.findall(r"[\w:]+|\S", extension.get("depends", "VK_VERSION_1_0"))
            groups = self.alternatives(tokens)
            if all(groups):
                yield f"depends {name} {' '.join(dict.fromkeys('+'.join(sorted(group)) for group in groups))}"

    def alternatives(self, tokens: list[str]) -> list[set[str]]:
        """Consumes an expression in which `,` is or and `+` is and, both from left to right."""
        groups = self.operand(tokens)
        while tokens and (operator := tokens.pop(0)) != ")":
            others = self.operand(tokens)
            groups = groups + others if operator == "," else [own | other for own in groups for other in others]
        return groups

    def operand(self, tokens: list[str]) -> list[set[str]]:
        token = tokens.pop(0)
        if token == "(":
            return self.alternatives(tokens)
        version = version_of(token)
        included_by = self.included_by(token) if token in self.extensions else version
        return [set()] if included_by not in (None, "-") and str(included_by) <= OLDEST else [{version or token}]


def vendor_order(extension: str) -> tuple[bool, bool, str]:
    return (not extension.startswith("VK_KHR_"), not extension.startswith("VK_EXT_"), extension)


def allowing_name(enable: Element) -> str | None:
    """gtest's name for one way to allow a capability or a SPIR-V extension."""
    if "version" in enable.attrib:
        version = max(version_of(enable.attrib["version"]) or "", OLDEST)
        return f"vulkan{version}" if version <= NEWEST else None
    if operation := re.fullmatch(r"VK_SUBGROUP_FEATURE_(\w+)_BIT\w*", enable.get("value", "")):
        return "subgroup" + operation[1].title().replace("_", "")
    return enable.get("feature") or enable.get("member") or enable.get("extension")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    registry = Registry(parse(sys.argv[1]).getroot())
    defines = (it for it in registry.root.findall("types/type[name='VK_HEADER_VERSION']") if is_for_vulkan(it))
    print(HEADER.format(patch="".join(next(defines).itertext()).split()[-1]))
    for rows in (registry.features(), registry.spirv(), registry.extension_rows(), registry.dependencies()):
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()
