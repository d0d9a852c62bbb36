#ifndef ONCE
#define ONCE 1
string included_from() { return __FILE__; }
#endif
