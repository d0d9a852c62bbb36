local ROUNDS = 15000
local WIDTH = 60
local byte, find, sub, concat = string.byte, string.find, string.sub, table.concat
local A, Z = byte("a"), byte("z")

local templates = {
  "$N swings the %^BOLD%^$o%^RESET%^ at $T, who ducks behind a barrel of salted fish.",
  "Rain drums on the roof while $N counts the coins, and $T pretends not to watch.",
  "A %^RED%^dull glow%^RESET%^ spreads along the $o as $N reads the old words aloud.",
  "$T asks what the $o is worth, but $N only shrugs and looks at the door.",
  "The road north is %^BLUE%^flooded%^RESET%^, so $N and $T wait for the ferry until dusk.",
  "Nobody in the hall has seen such a $o before.",
}
local people = { "the smith", "a tired guard", "the ferryman", "an old witch", "the cook" }
local things = { "axe", "silver flute", "lantern", "map of the marsh" }
local seed = 29

local function pick(choices)
  seed = seed * 16807 % 2147483647
  return choices[seed % #choices + 1]
end

-- Plain searches throughout: LuaJIT compiles them, but not gsub or gmatch.
local function replace(text, old, new)
  local out, from = "", 1
  while true do
    local first, last = find(text, old, from, true)
    if not first then return out .. sub(text, from) end
    out, from = out .. sub(text, from, first - 1) .. new, last + 1
  end
end

local function sentence()
  local text = pick(templates)
  text = replace(text, "$N", pick(people))
  text = replace(text, "$T", pick(people))
  text = replace(text, "$o", pick(things))
  return sub(text, 1, 1):upper() .. sub(text, 2)
end

local function strip_colours(text)
  local parts, from = {}, 1
  while true do
    local at = find(text, "%^", from, true)
    if not at then break end
    parts[#parts + 1] = sub(text, from, at - 1)
    from = find(text, "%^", at + 2, true) + 2
  end
  parts[#parts + 1] = sub(text, from)
  return concat(parts)
end

local function wrap(text, width)
  local parts, n, column, from = {}, 0, 0, 1
  while from <= #text do
    local space = find(text, " ", from, true) or #text + 1
    local word = sub(text, from, space - 1)
    if column == 0 then
      column = #word
    elseif column + 1 + #word > width then
      n, column = n + 1, #word
      parts[n] = "\n"
    else
      n, column = n + 1, column + 1 + #word
      parts[n] = " "
    end
    n, from = n + 1, space + 1
    parts[n] = word
  end
  parts[n + 1] = "\n"
  return concat(parts)
end

local function count_words(text, counts)
  local start = 0
  text = text:lower()
  for i = 1, #text do
    local c = byte(text, i)
    if c >= A and c <= Z then
      if start == 0 then start = i end
    elseif start > 0 then
      local word = sub(text, start, i - 1)
      counts[word] = (counts[word] or 0) + 1
      start = 0
    end
  end
end

local function commonest(counts, wanted)
  local words = {}
  for word in pairs(counts) do words[#words + 1] = word end
  table.sort(words, function(a, b)
    if counts[a] ~= counts[b] then return counts[a] > counts[b] end
    return a < b
  end)
  return { unpack(words, 1, wanted) }
end

local function position(text, wanted) return (find(text, wanted, 1, true) or 0) - 1 end

local counts, sentences, check = {}, {}, 0
for round = 1, ROUNDS do
  for i = 1, 5 do sentences[i] = sentence() end
  local page = wrap(strip_colours(concat(sentences, " ")), WIDTH)
  count_words(page, counts)
  check = (check * 31 + #page + position(page, "\n") + position(page, "ferry")) % 1000000007
  if round % 50 == 0 then
    for _, word in ipairs(commonest(counts, 10)) do
      check = (check * 31 + counts[word] * #word + byte(word)) % 1000000007
    end
    counts = {}
  end
end
print(string.format("prose %d", check))
