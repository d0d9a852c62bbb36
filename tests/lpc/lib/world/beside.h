#define BESIDE "classic"
