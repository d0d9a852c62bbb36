object room, me, box, bag, red, blue, cat, far, verbs;

object thing(string tag, string words, string traits, object place) {
    return new("/things/named")->setup(tag, words, traits, place);
}

void furnish() {
    set_eval_limit(60000000);
    room = thing("room", "room", "open", 0);
    me = thing("me", "ann", "living open", room);
    thing("own", "sword,red", "", me);
    box = thing("box", "box", "glass", room);
    thing("gem", "gem", "", box);
    bag = thing("bag", "bag,old", "open", room);
    thing("hidden", "pea", "", thing("tin", "tin can", "", room));
    blue = thing("blue", "sword,blue,big", "", room);
    red = thing("red", "sword,red,big", "", room);
    cat = thing("cat", "cat", "living", room);
    far = thing("far", "bob", "living", 0);
    verbs = thing("verbs", "verbs", "", 0);
}
