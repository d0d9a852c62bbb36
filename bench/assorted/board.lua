local ROUNDS = 23000
local concat, rep = table.concat, string.rep
local vocabulary = { "the", "a", "dragon", "guild", "Darn", "is", "{rburning{x", "near", "of", "wizard",
  "{gforest{x", "heck", "reboot", "tomorrow,", "and", "nobody", "{bQuest{x", "experience", "lost.", "I", "my" }
local banned = { darn = true, heck = true, drat = true }
local colours = { ["{r"] = "\27[31m", ["{g"] = "\27[32m", ["{b"] = "\27[34m", ["{x"] = "\27[0m" }
local seed = 77

local function compose(count)
  local words = {}
  for i = 1, count do
    seed = seed * 16807 % 2147483647
    words[i] = vocabulary[seed % #vocabulary + 1]
  end
  return concat(words, " ")
end

local function visible_length(text)
  local shown = #text
  for i = 1, #text do
    if text:byte(i) == 123 then shown = shown - 2 end
  end
  return shown
end

local function wrap(text, width)
  local lines, line, used, from = {}, "", 0, 1
  while from <= #text do
    local at = text:find(" ", from, true) or #text + 1
    local word = text:sub(from, at - 1)
    local size = visible_length(word)
    from = at + 1
    if banned[word:lower()] then word = word:sub(1, 1) .. rep("*", size - 1) end
    if used > 0 and used + 1 + size > width then lines[#lines + 1], used = line, 0 end
    if used > 0 then line, used = line .. " " .. word, used + size + 1 else line, used = word, size end
  end
  lines[#lines + 1] = line
  return lines
end

local function render(number, lines, width)
  local page = { string.format("Note %-6d %3d lines\n", number, #lines) }
  for i = 1, #lines do
    page[i + 1] = "| " .. lines[i] .. rep(" ", width - visible_length(lines[i])) .. " |\n"
  end
  page[#page + 1] = "+" .. rep("-", width + 2) .. "+\n"
  return (concat(page):gsub("{.", colours))
end

local quoted, check = {}, 0
for round = 0, ROUNDS - 1 do
  local lines = wrap(compose(30 + round % 50), 40 + round % 35)
  for i = 1, #lines do quoted[#quoted + 1] = lines[i] end
  local page = render(round, quoted, 78)
  quoted = {}
  for i = 1, math.min(2, #lines) do quoted[i] = "> " .. lines[i] end
  check = (check * 31 + #page + page:byte(seed % #page + 1)) % 1000000007
end
print(string.format("board %d", check))
