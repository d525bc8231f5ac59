// A Vulkan driver that is lavapipe, but for the one oddity that the variable ODDITY names.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void *(*Lookup)(void *owner, const char *name);
typedef struct Link { uint32_t type; struct Link *next; } Link;
enum { VULKAN_1_1 = 1 << 22 | 1 << 12, VULKAN_1_2_PROPERTIES = 52, INDEPENDENCE_NONE = 2, ERROR_UNKNOWN = -13 };
enum { SUBGROUP_SIZE_CONTROL_PROPERTIES = 1000225000 };
// In VkPhysicalDeviceVulkan12Properties: after the header, the driver's id, two texts and a version.
enum { INDEPENDENCE_OFFSET = sizeof(Link) + 4 + 256 + 256 + 4 };

static Lookup device_lookup;
static void (*properties)(void *device, uint32_t *version);
static void (*properties2)(void *device, Link *chain);

static int is(const char *oddity) { return !strcmp(getenv("ODDITY"), oddity); }
static void *lavapipe(const char *name) { return dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name); }
static int refuse(void) { return ERROR_UNKNOWN; }

static void odd_properties(void *device, uint32_t *version) {
    properties(device, version);
    if (is("old")) *version = VULKAN_1_1;
}

static void odd_properties2(void *device, Link *chain) {
    properties2(device, chain);
    for (; chain; chain = chain->next) {
        if (chain->type == SUBGROUP_SIZE_CONTROL_PROPERTIES && is("any subgroup size")) {
            // The least and the largest size, the subgroups in a group, and no stage that may ask for a size.
            memcpy(chain + 1, (uint32_t[]){4, 16, 32, 0}, 16);
        }
        if (chain->type != VULKAN_1_2_PROPERTIES || !is("one float mode")) continue;
        // The two kinds of independence, and then every float control.
        uint32_t *fields = (uint32_t *)((char *)chain + INDEPENDENCE_OFFSET);
        for (int at = 0; at < 2 + 15; at++) fields[at] = at < 2 ? INDEPENDENCE_NONE : 1;
    }
}

static void *odd_device_lookup(void *device, const char *name) {
    return is("no pipelines") && !strcmp(name, "vkCreateComputePipelines") ? refuse : device_lookup(device, name);
}

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((int (*)(uint32_t *))lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *own = ((Lookup)lavapipe("vk_icdGetInstanceProcAddr"))(instance, name);
    if (own && !strcmp(name, "vkGetPhysicalDeviceProperties")) return properties = own, odd_properties;
    if (own && !strcmp(name, "vkGetPhysicalDeviceProperties2")) return properties2 = own, odd_properties2;
    if (own && !strcmp(name, "vkGetDeviceProcAddr")) return device_lookup = own, odd_device_lookup;
    return own;
}
