#include "/lib/show.h"

#define LOG "/lib/world/log"
#define THING "/lib/world/thing"

// Prints the value of expr, or the error that it raises.
#define WHY(label, expr) { mixed v_, e_ = catch(v_ = expr); put(label, e_ || v_); }
// As WHY, for what has no value.
#define DO(label, expr) put(label, catch(expr))

mixed names(mixed things) { return arrayp(things) ? map(things, (: names :)) : objectp(things) ? things->name() : things; }
