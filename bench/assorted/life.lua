local SIZE, abs = 64, math.abs
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function neighbours(grid, x, y)
  local count = 0
  for dy = -1, 1 do
    for dx = -1, 1 do
      if dx ~= 0 or dy ~= 0 then count = count + grid[(y + dy) % SIZE][(x + dx) % SIZE] end
    end
  end
  return count
end

local function step(grid)
  local next = {}
  for y = 0, SIZE - 1 do
    next[y] = {}
    for x = 0, SIZE - 1 do
      local count = neighbours(grid, x, y)
      next[y][x] = (count == 3 or count == 2 and grid[y][x] == 1) and 1 or 0
    end
  end
  return next
end

local function is_safe(columns, row, column)
  for i = 0, row - 1 do
    if columns[i] == column or abs(columns[i] - column) == row - i then return false end
  end
  return true
end

local function queens(columns, row, size)
  if row == size then return 1 end
  local found = 0
  for column = 0, size - 1 do
    if is_safe(columns, row, column) then
      columns[row] = column
      found = found + queens(columns, row + 1, size)
    end
  end
  return found
end

local grid, alive = {}, 0
for y = 0, SIZE - 1 do
  grid[y] = {}
  for x = 0, SIZE - 1 do grid[y][x] = roll(3) == 0 and 1 or 0 end
end
for _ = 1, 400 do grid = step(grid) end
for y = 0, SIZE - 1 do
  for x = 0, SIZE - 1 do alive = alive + grid[y][x] end
end
print(string.format("life %d %d", alive, queens({}, 0, 11)))
