local ROUNDS = 200
local N = 40
local abs = math.abs
local seed = 11

local function noise()
  seed = seed * 16807 % 2147483647
  return seed % 2001 / 1000 - 1
end

local new_table = require("table.new")

local function vector(n)
  local v = new_table(n, 0)
  for i = 1, n do v[i] = 0 end
  return v
end

local function zeros(rows, columns)
  local m = new_table(rows, 0)
  for i = 1, rows do m[i] = vector(columns) end
  return m
end

local function transpose(m)
  local out = zeros(#m[1], #m)
  for i = 1, #m do
    for j = 1, #m[i] do out[j][i] = m[i][j] end
  end
  return out
end

local function multiply(a, b)
  local rows, inner, columns = #a, #b, #b[1]
  local out = zeros(rows, columns)
  for i = 1, rows do
    local row = a[i]
    for j = 1, columns do
      local sum = 0
      for k = 1, inner do sum = sum + row[k] * b[k][j] end
      out[i][j] = sum
    end
  end
  return out
end

local function solve(m, v)
  local n = #m
  local x = vector(n)
  for col = 1, n do
    local pivot = col
    for i = col + 1, n do
      if abs(m[i][col]) > abs(m[pivot][col]) then pivot = i end
    end
    m[col], m[pivot] = m[pivot], m[col]
    v[col], v[pivot] = v[pivot], v[col]
    for i = col + 1, n do
      local factor = m[i][col] / m[col][col]
      for j = col, n do m[i][j] = m[i][j] - factor * m[col][j] end
      v[i] = v[i] - factor * v[col]
    end
  end
  for i = n, 1, -1 do
    local rest = v[i]
    for j = i + 1, n do rest = rest - m[i][j] * x[j] end
    x[i] = rest / m[i][i]
  end
  return x
end

local function diffuse(plate, steps)
  for _ = 1, steps do
    for y = 2, N - 1 do
      for x = 2, N - 1 do
        plate[y][x] = 0.25 * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1])
      end
    end
  end
end

local total = 0
for _ = 1, ROUNDS do
  local a, target = zeros(N, N), vector(N)
  for i = 1, N do
    target[i] = noise()
    for j = 1, N do a[i][j] = noise() end
  end
  local normal = multiply(transpose(a), a)
  for i = 1, N do normal[i][i] = normal[i][i] + 1 end
  for _, x in ipairs(solve(normal, target)) do total = total + x * x end
  diffuse(a, 10)
  total = total + a[N / 2 + 1][N / 2 + 1]
end
print(string.format("matrix %.6f", total))
