local byte, char, concat = string.byte, string.char, table.concat
local parts = { "ka", "lo", "mir", "an", "dor", "eth", "ul", "ri" }
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function coin()
  local word = ""
  for _ = 1, 1 + roll(4) do word = word .. parts[roll(8) + 1] end
  return word
end

local function insert(node, word)
  for i = 1, #word do
    local letter = byte(word, i)
    if not node[letter] then node[letter] = {} end
    node = node[letter]
  end
  node["end"] = (node["end"] or 0) + 1
end

local function count(node)
  local total = 0
  for _, below in pairs(node) do total = total + (type(below) == "table" and count(below) or below) end
  return total
end

local function rotate(text, by)
  local out = {}
  for i = 1, #text do
    local c = byte(text, i)
    out[i] = c == 32 and " " or char(97 + (c - 97 + by) % 26)
  end
  return concat(out)
end

local check = 0
for round = 0, 1499 do
  local trie, seen, words, distinct = {}, {}, {}, 0
  for i = 1, 300 do words[i] = coin() end
  for word in rotate(concat(words, " "), round):gmatch("[^ ]+") do
    insert(trie, word)
    if not seen[word] then distinct = distinct + 1 end
    seen[word] = (seen[word] or 0) + 1
  end
  check = (check * 31 + count(trie) + distinct + (seen[rotate("ka", round)] or 0)) % 1000000007
end
print(string.format("lexicon %d", check))
