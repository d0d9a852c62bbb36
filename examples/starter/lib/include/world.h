// Every file includes this one.

#define START "/rooms/shore"
#define SAVES "/save/"

#define TITLE(text) ("\e[1;36m" + (text) + "\e[0m")
#define NOTE(text) ("\e[32m" + (text) + "\e[0m")
#define PAIN(text) ("\e[31m" + (text) + "\e[0m")

// The flags of input_to.
#define HIDDEN 1
#define LITERAL 2
