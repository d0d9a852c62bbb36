local ROUNDS = 200
local min, max, byte, sub, concat = math.min, math.max, string.byte, string.sub, table.concat
local new_table = require("table.new")
local seed = 5

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function gibberish(length)
  local letters = {}
  for i = 1, length do
    local at = roll(8) + 1
    letters[i] = sub("aeiklnst", at, at)
  end
  return concat(letters)
end

-- Rows and columns count from 0.
local function grid(rows, columns)
  local t = new_table(rows, 0)
  for i = 0, rows - 1 do
    local row = new_table(columns, 0)
    for j = 0, columns - 1 do row[j] = 0 end
    t[i] = row
  end
  return t
end

local function edit_distance(a, b)
  local n, m = #a, #b
  local d = grid(n + 1, m + 1)
  for i = 0, n do d[i][0] = i end
  for j = 0, m do d[0][j] = j end
  for i = 1, n do
    for j = 1, m do
      local change = d[i - 1][j - 1] + (byte(a, i) ~= byte(b, j) and 1 or 0)
      d[i][j] = min(change, min(d[i - 1][j], d[i][j - 1]) + 1)
    end
  end
  return d[n][m]
end

local function common_subsequence(a, b)
  local n, m = #a, #b
  local longest = grid(n + 1, m + 1)
  for i = n - 1, 0, -1 do
    for j = m - 1, 0, -1 do
      if byte(a, i + 1) == byte(b, j + 1) then
        longest[i][j] = longest[i + 1][j + 1] + 1
      else
        longest[i][j] = max(longest[i + 1][j], longest[i][j + 1])
      end
    end
  end
  local found, i, j = {}, 0, 0
  while i < n and j < m do
    if byte(a, i + 1) == byte(b, j + 1) then
      i, j = i + 1, j + 1
      found[#found + 1] = sub(a, i, i)
    elseif longest[i + 1][j] >= longest[i][j + 1] then
      i = i + 1
    else
      j = j + 1
    end
  end
  return concat(found)
end

local function best_load(weights, values, capacity)
  local count = #weights
  local best = grid(count + 1, capacity + 1)
  for i = 1, count do
    local without, with = best[i - 1], best[i]
    for room = 0, capacity do
      with[room] = without[room]
      if weights[i] <= room and without[room - weights[i]] + values[i] > with[room] then
        with[room] = without[room - weights[i]] + values[i]
      end
    end
  end
  return best[count][capacity]
end

local check = 0
for round = 0, ROUNDS - 1 do
  local a = gibberish(80 + round % 40)
  local b = gibberish(120 - round % 30)
  local weights, values = {}, {}
  for i = 1, 40 do
    weights[i] = 1 + roll(30)
    values[i] = 10 + roll(500)
  end
  local common = common_subsequence(a, b)
  check = (check * 31 + edit_distance(a, b) + #common * byte(common, -1)) % 1000000007
  check = check + best_load(weights, values, 250)
end
print(string.format("dynamic %d", check))
