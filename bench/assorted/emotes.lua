local ROUNDS = 95000
local templates = {
  "$N $vsmile; $a at $T.",
  "$N $vpunch; $T $a on the arm, then $vrub; $p knuckles.",
  "$N $vtry; to catch $T, but $vmiss; and $vfall; $a on $p face.",
  "With a sweep of $p hat, $N $vbow; $a before $T and $vwish; $O well.",
  "$N $vcry; $a.",
}
local adverbs = { "absently", "brightly", "clumsily", "grimly", "gracefully", "sadly", "warmly" }

local function capitalize(word) return word:sub(1, 1):upper() .. word:sub(2) end

local function conjugate(verb)
  local last, tail = verb:sub(-1), verb:sub(-2)
  if last == "y" then return verb:sub(1, -2) .. "ies" end
  if last == "s" or tail == "ch" or tail == "sh" then return verb .. "es" end
  return verb .. "s"
end

local function complete(prefix)
  for i = 1, #adverbs do
    if adverbs[i]:sub(1, #prefix) == prefix then return adverbs[i] end
  end
  return "oddly"
end

local function expand(text, actor, target, viewer, adverb)
  local out, from = "", 1
  while true do
    local at = text:find("$", from, true)
    if not at then break end
    local code, before, word = text:sub(at + 1, at + 1), text:sub(from, at - 1), nil
    from = at + 2
    if code == "N" then word = viewer == actor and "you" or capitalize(actor.name)
    elseif code == "T" then word = viewer == target and "you" or capitalize(target.name)
    elseif code == "O" then word = viewer == target and "you" or target.objective
    elseif code == "p" then word = viewer == actor and "your" or actor.possessive
    elseif code == "a" then word = adverb
    else
      local stop = text:find(";", from, true)
      word, from = text:sub(from, stop - 1), stop + 1
      if viewer ~= actor then word = conjugate(word) end
    end
    out = out .. before .. word
  end
  return capitalize(out .. text:sub(from)) .. "\n"
end

local typed = { "ab", "gra", "gri", "w", "clum", "zz", "sad", "b" }
local room = {
  { name = "ilmari", possessive = "his", objective = "him" },
  { name = "louhi", possessive = "her", objective = "her" },
  { name = "golem", possessive = "its", objective = "it" },
  { name = "marjatta", possessive = "her", objective = "her" },
}
local seed, check = 3, 0
for _ = 1, ROUNDS do
  seed = seed * 16807 % 2147483647
  local adverb = complete(typed[math.floor(seed / 64) % 8 + 1])
  for i = 1, #room do
    local seen = expand(templates[seed % 5 + 1], room[seed % 4 + 1], room[(seed + 1 + seed % 3) % 4 + 1], room[i], adverb)
    check = (check * 31 + #seen + seen:byte(seed % #seen + 1)) % 1000000007
  end
end
print(string.format("emotes %d", check))
