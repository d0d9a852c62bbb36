#include "../world/beside.h"
string name() { return BESIDE; }
