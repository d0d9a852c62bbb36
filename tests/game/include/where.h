#define WHERE "/include"
