local ROUNDS = 155000
local IAC, WILL, SB, SE, CHUNK = 255, 251, 250, 240, 96
local ffi = require("ffi")
local band, bxor, lshift = bit.band, bit.bxor, bit.lshift
local seed, state, options, sub_sum, line_size, lines, check = 5, 0, 0, 0, 0, 0, 0
-- Bytes are built in FFI arrays and passed around as strings.
local line, out = ffi.new("uint8_t[1024]"), ffi.new("uint8_t[200]")

local function dice(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function adler(data)
  local a, b = 1, 0
  for i = 1, #data do
    a = (a + data:byte(i)) % 65521
    b = (b + a) % 65521
  end
  return b * 65536 + a
end

local function make_message()
  local n, kind = 0, dice(6)
  local size = 10 + dice(70)
  if kind < 2 then
    out[0], out[1], out[2], n = IAC, kind == 1 and SB or WILL, 1 + dice(30), 3
    if kind == 0 then return ffi.string(out, n) end
  end
  for _ = 1, size do
    local c = 32 + dice(224)
    out[n], n = c, n + 1
    if c == IAC then out[n], n = IAC, n + 1 end
  end
  out[n], out[n + 1] = kind == 1 and IAC or 13, kind == 1 and SE or 10
  return ffi.string(out, n + 2)
end

local function receive(chunk)
  for i = 1, #chunk do
    local c = chunk:byte(i)
    if state == 0 then
      if c == IAC then
        state = 1
      elseif c == 10 then
        check = (check * 31 + adler(ffi.string(line, line_size))) % 1000000007
        line_size, lines = 0, lines + 1
      elseif c ~= 13 then
        line[line_size], line_size = c, line_size + 1
      end
    elseif state == 1 then
      if c == IAC then line[line_size], line_size = c, line_size + 1 end
      state = c == WILL and 2 or c == SB and 3 or 0
    elseif state == 2 then
      options, state = bxor(options, lshift(1, c)), 0
    elseif state == 3 then
      if c == IAC then state = 4 else sub_sum = band(sub_sum * 33 + c, 0xffffff) end
    else
      state = c == SE and 0 or 3
    end
  end
end

local pending = ""
for _ = 1, ROUNDS do
  pending = pending .. make_message()
  while #pending > CHUNK do
    receive(pending:sub(1, CHUNK))
    pending = pending:sub(CHUNK + 1)
  end
end
receive(pending)
print(string.format("telnet %d %d %d %d", lines, options, sub_sum, check))
