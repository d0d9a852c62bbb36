#define GLOBAL "from global.h"
#define SHOW(x) note("%s: %s", #x, describe(x))
#define TRY(x) note("%s: %s", #x, describe(catch(x)))
