string heard = "";

int light(int change) { return set_light(change); }
void move(object place) { move_object(place); }
void wake() { enable_commands(); set_living_name("lamp"); }
void cry(string text) { enable_commands(); shout(text); }
void catch_tell(string text) { heard += text; }
string query_heard() { return heard; }
