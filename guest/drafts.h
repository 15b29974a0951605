// An upload's content goes to a draft beside its target, and the draft takes the target's name once it is whole.
//
// While an upload has a draft, a marker at the top of the same disk links to it. So the drafts that a stop, a crash or
// a live clone has cut off can be found without a search, wherever the disk is mounted next.
#pragma once

#include <stdbool.h>

// Makes a drive's mount point a place for markers, and deletes the drafts that were left on the drive.
void drafts_add_drive(const char *mount_point);
bool drafts_exist(void);
// Deletes every draft. No upload may be under way.
void drafts_sweep(void);

// The rest is for the process that serves one upload, which has one draft at a time.

// Returns a descriptor for appending, or -1. `resumed` asks for the draft that an earlier process left under this id.
int draft_open(const char *target, const char *upload_id, bool resumed);
bool draft_publish(const char *target);
// Deletes the marker, and the draft if there is one.
void draft_discard(void);
