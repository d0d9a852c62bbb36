local floor = math.floor
local seed = 7
local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function slice(items, first, last)
  local out = {}
  for i = first, last do out[i - first + 1] = items[i] end
  return out
end

local function merged(items)
  local half = floor(#items / 2)
  if half == 0 then return items end
  local left, right = merged(slice(items, 1, half)), merged(slice(items, half + 1, #items))
  local out, i, j = {}, 1, 1
  while i <= #left and j <= #right do
    if left[i] <= right[j] then
      out[#out + 1], i = left[i], i + 1
    else
      out[#out + 1], j = right[j], j + 1
    end
  end
  for k = i, #left do out[#out + 1] = left[k] end
  for k = j, #right do out[#out + 1] = right[k] end
  return out
end

local function swap(items, a, b) items[a], items[b] = items[b], items[a] end

local function quick(items, low, high)
  if low >= high then return end
  local store = low
  for i = low, high - 1 do
    if items[i] < items[high] then
      swap(items, i, store)
      store = store + 1
    end
  end
  swap(items, store, high)
  quick(items, low, store - 1)
  quick(items, store + 1, high)
end

local heap = {}

local function push(task)
  local at = #heap + 1
  heap[at] = task
  while at > 1 and heap[floor(at / 2)].due > heap[at].due do
    swap(heap, at, floor(at / 2))
    at = floor(at / 2)
  end
end

local function pop()
  local top, size, at = heap[1], #heap - 1, 1
  heap[1] = heap[size + 1]
  heap[size + 1] = nil
  while 2 * at <= size do
    local child = 2 * at
    if child < size and heap[child + 1].due < heap[child].due then child = child + 1 end
    if heap[at].due <= heap[child].due then break end
    swap(heap, at, child)
    at = child
  end
  return top
end

local check = 0
for round = 1, 500 do
  local items = {}
  for i = 1, 600 do
    items[i] = roll(100000)
    push({ due = items[i], id = i })
  end
  check = check + merged(items)[round]
  quick(items, 1, 600)
  check = check + items[round]
  while #heap > 0 do check = (check * 31 + pop().due) % 1000000007 end
end
print(string.format("sorting %d", check))
