/* The table of CPython versions. test/python/layout.c checks a row against a version's headers. */
#include "python/versions.h"
#include "base/alloc.h"

static const struct rp_python_layout layouts[] = {
    {9, RP_FRAME_OBJECTS, RP_LNOTAB, 1, .roots = {32, 0, 8, 872}, .thread = {8, 176, 0, 24, 0},
     .frame = {24, 32, 104, 0, 0, 0}, .code = {36, 64, 40, 104, 112, 120, 48, 0},
     .object = {48, 72, 24, 32}},
    {10, RP_FRAME_OBJECTS, RP_LINE_RANGES, 2, .roots = {32, 0, 8, 872},
     .thread = {8, 176, 0, 24, 48}, .cframe = {0, 8}, .frame = {24, 32, 96, 0, 0, 0},
     .code = {36, 64, 40, 104, 112, 120, 48, 0}, .object = {48, 72, 24, 32}},
    {11, RP_ENTRY_FLAG, RP_LOCATIONS, 0, .roots = {40, 0, 16, 904}, .thread = {8, 152, 160, 0, 56},
     .cframe = {8, 16}, .frame = {48, 32, 56, 68, 0, 24},
     .code = {48, 32, 72, 112, 120, 136, 184, 168}, .object = {48, 72, 24, 40}},
    {12, RP_ENTRY_FRAMES, RP_LOCATIONS, 0, .roots = {40, 0, 72, 352},
     .thread = {8, 136, 144, 0, 56}, .cframe = {0, 8}, .frame = {8, 0, 56, 0, 70, 24},
     .code = {48, 32, 68, 112, 120, 136, 192, 176}, .object = {40, 56, 24, 40}},
    {13, RP_ENTRY_FRAMES, RP_LOCATIONS, 0, .debug_offsets = {40, 64, 72, 96},
     .thread = {8, 152, 160, 72, 0}, .frame = {8, 0, 56, 0, 70, 24},
     .code = {48, 32, 68, 112, 120, 136, 200, 184}, .object = {40, 56, 24, 40}},
    {14, RP_ENTRY_FRAMES, RP_LOCATIONS, 0, .debug_offsets = {40, 64, 72, 104},
     .thread = {8, 152, 160, 72, 0}, .frame = {8, 0, 56, 0, 74, 24},
     .code = {48, 32, 68, 112, 120, 136, 208, 192}, .object = {40, 56, 32, 40}},
};

const struct rp_python_layout *
rp_python_layout_of(int minor)
{
	for (size_t i = 0; i < RP_COUNT(layouts); i++)
		if (layouts[i].minor == minor)
			return &layouts[i];
	return NULL;
}

void
rp_python_known_versions(int *first, int *last)
{
	*first = layouts[0].minor;
	*last = layouts[RP_COUNT(layouts) - 1].minor;
}
