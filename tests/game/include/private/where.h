#define WHERE "/include/private"
