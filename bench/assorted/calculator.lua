local byte, sub = string.byte, string.sub
local names, signs = { "str", "dex", "level" }, { "+", "-", "*" }
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local tokens, at

local function invent(depth)
  if depth == 0 then return roll(3) ~= 0 and tostring(roll(100)) or names[roll(3) + 1] end
  return "(" .. invent(depth - 1) .. " " .. signs[roll(3) + 1] .. " " .. invent(roll(depth)) .. ")"
end

local function scan(text)
  local found, i, size = {}, 1, #text
  while i <= size do
    local c, start = byte(text, i), i
    if c == 32 then
      i = i + 1
    elseif c >= 48 and c <= 57 then
      while i <= size and byte(text, i) >= 48 and byte(text, i) <= 57 do i = i + 1 end
      found[#found + 1] = tonumber(sub(text, start, i - 1))
    elseif c >= 97 and c <= 122 then
      while i <= size and byte(text, i) >= 97 and byte(text, i) <= 122 do i = i + 1 end
      found[#found + 1] = sub(text, start, i - 1)
    else
      found[#found + 1] = sub(text, i, i)
      i = i + 1
    end
  end
  found[#found + 1] = "$"
  return found
end

local sum

local function atom()
  local token = tokens[at]
  at = at + 1
  if token == "(" then
    token = sum()
    at = at + 1
  end
  return token
end

local function product()
  local left = atom()
  while tokens[at] == "*" do
    at = at + 1
    left = { "*", left, atom() }
  end
  return left
end

function sum()
  local left = product()
  while tokens[at] == "+" or tokens[at] == "-" do
    local sign = tokens[at]
    at = at + 1
    left = { sign, left, product() }
  end
  return left
end

local function walk(node, scope)
  if type(node) == "number" then return node end
  if type(node) == "string" then return scope[node] end
  if node[1] == "+" then return (walk(node[2], scope) + walk(node[3], scope)) % 10007 end
  if node[1] == "-" then return (walk(node[2], scope) + 10007 - walk(node[3], scope)) % 10007 end
  return walk(node[2], scope) * walk(node[3], scope) % 10007
end

local check = 0
for round = 0, 19999 do
  tokens, at = scan(invent(7)), 1
  local tree = sum()
  for level = 1, 5 do
    check = (check * 31 + walk(tree, { str = 12, dex = round % 20, level = level })) % 1000000007
  end
end
print(string.format("calculator %d", check))
