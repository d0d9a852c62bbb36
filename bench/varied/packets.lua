local ROUNDS = 6000
local FIELDS = 200
local ffi = require("ffi")
local band, bor, lshift, rshift, floor = bit.band, bit.bor, bit.lshift, bit.rshift, math.floor
-- A buffer is an FFI byte array, passed along with its length, so a slice needs no copy.
local bytes = ffi.typeof("uint8_t[?]")
local alphabet = bytes(65, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
local PAD = string.byte("=")
local seed = 13

local function roll(sides)
  seed = seed * 16807 % 2147483647
  return seed % sides
end

local function pack(numbers)
  local out, at = bytes(#numbers * 5), 0
  for i = 1, #numbers do
    local n = numbers[i]
    while n > 0x7f do
      out[at] = bor(band(n, 0x7f), 0x80)
      at, n = at + 1, rshift(n, 7)
    end
    out[at] = n
    at = at + 1
  end
  return out, at
end

local function sum_of_packed(data, size)
  local sum, n, shift = 0, 0, 0
  for i = 0, size - 1 do
    local byte = data[i]
    n, shift = bor(n, lshift(band(byte, 0x7f), shift)), shift + 7
    if byte < 0x80 then sum, n, shift = sum + n, 0, 0 end
  end
  return sum
end

local function squeeze(data, size)
  local out, i, at = bytes(size * 2), 0, 0
  while i < size do
    local run = 0
    out[at] = data[i]
    at = at + 1
    while i < size and data[i] == 0 and run < 255 do run, i = run + 1, i + 1 end
    if run > 0 then
      out[at] = run
      at = at + 1
    else
      i = i + 1
    end
  end
  return out, at
end

local function expand(data, from, to, size)
  local out, i, at = bytes(size), from, 0
  while i < to do
    if data[i] ~= 0 then
      out[at] = data[i]
      at, i = at + 1, i + 1
    else
      at, i = at + data[i + 1], i + 2
    end
  end
  return out, size
end

local function adler32(data, size)
  local low, high = 1, 0
  for i = 0, size - 1 do
    low = (low + data[i]) % 65521
    high = (high + low) % 65521
  end
  return high * 65536 + low
end

local function frame(body, size)
  local out, sum = bytes(6 + size), adler32(body, size)
  out[0], out[1] = rshift(size, 8), band(size, 0xff)
  for i = 0, 3 do out[2 + i] = band(rshift(sum, 24 - 8 * i), 0xff) end
  ffi.copy(out + 6, body, size)
  return out, 6 + size
end

local function base64(data, size)
  local out, at = bytes(floor((size + 2) / 3) * 4), 0
  for i = 0, size - 1, 3 do
    local bits = bor(lshift(data[i], 16), i + 1 < size and lshift(data[i + 1], 8) or 0,
      i + 2 < size and data[i + 2] or 0)
    out[at] = alphabet[rshift(bits, 18)]
    out[at + 1] = alphabet[band(rshift(bits, 12), 63)]
    out[at + 2] = i + 1 < size and alphabet[band(rshift(bits, 6), 63)] or PAD
    out[at + 3] = i + 2 < size and alphabet[band(bits, 63)] or PAD
    at = at + 4
  end
  return out, at
end

local fields, check = {}, 0
for _ = 1, ROUNDS do
  for i = 0, FIELDS - 1 do fields[i + 1] = roll(5) < 2 and 0 or roll(lshift(1, 4 + i % 24)) end
  local plain, plain_size = pack(fields)
  local packet, size = frame(squeeze(plain, plain_size))
  check = (check * 31 + adler32(base64(packet, size))) % 1000000007
  check = check + sum_of_packed(expand(packet, 6, size, plain_size))
end
print(string.format("packets %d", check))
