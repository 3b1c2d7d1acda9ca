-- A script's cmsgpack: pack and unpack, for MessagePack without its extension types.

local struct = ...
local MAX_DEPTH = 16 -- As in Redis, what lies deeper becomes nil.

-- The byte that starts each form of a number or a size, and the form of what follows that byte.
local NUMBERS = {
  [0xca] = '>f', [0xcb] = '>d', [0xcc] = '>I1', [0xcd] = '>I2', [0xce] = '>I4', [0xcf] = '>I8',
  [0xd0] = '>i1', [0xd1] = '>i2', [0xd2] = '>i4', [0xd3] = '>i8',
}
local SIZES = {
  [0xc4] = '>I1', [0xc5] = '>I2', [0xc6] = '>I4', [0xd9] = '>I1', [0xda] = '>I2', [0xdb] = '>I4',
  [0xdc] = '>I2', [0xdd] = '>I4', [0xde] = '>I2', [0xdf] = '>I4',
}

local function marked(marker, number)
  return string.char(marker) .. struct.pack(NUMBERS[marker] or SIZES[marker], number)
end

local function pack_number(number)
  if number % 1 ~= 0 or number < -2 ^ 63 or number >= 2 ^ 63 then
    local single = marked(0xca, number)
    return struct.unpack('>f', single, 2) == number and single or marked(0xcb, number)
  end
  if number >= -32 and number < 128 then return string.char(number % 256) end
  for step, bits in ipairs({8, 16, 32, 64}) do
    if number >= 0 and number < 2 ^ bits then return marked(0xcb + step, number) end
    if number < 0 and number >= -2 ^ (bits - 1) then return marked(0xcf + step, number) end
  end
end

-- The start of a string, an array or a map. A size under `limit` fits in the first byte.
local function header(size, short_marker, limit, long_marker)
  if size < limit then return string.char(short_marker + size) end
  return marked(size < 2 ^ 16 and long_marker or long_marker + 1, size)
end

local function pack_one(value, parts, depth)
  local kind = type(value)
  if kind == 'string' then
    local size = #value
    local is_medium = size >= 32 and size < 256
    parts[#parts + 1] = is_medium and marked(0xd9, size) or header(size, 0xa0, 32, 0xda)
    parts[#parts + 1] = value
  elseif kind == 'number' then
    parts[#parts + 1] = pack_number(value)
  elseif kind == 'boolean' then
    parts[#parts + 1] = value and '\195' or '\194'
  elseif kind ~= 'table' or depth == MAX_DEPTH then
    parts[#parts + 1] = '\192'
  else
    local count, length = 0, 0
    for _ in pairs(value) do count = count + 1 end
    for at in ipairs(value) do length = at end
    if count == length then
      parts[#parts + 1] = header(count, 0x90, 16, 0xdc)
      for at = 1, count do pack_one(value[at], parts, depth + 1) end
    else
      parts[#parts + 1] = header(count, 0x80, 16, 0xde)
      for key, item in pairs(value) do
        pack_one(key, parts, depth + 1)
        pack_one(item, parts, depth + 1)
      end
    end
  end
end

-- The value that starts at a position, and the position after it.
local function unpack_one(data, at)
  local marker, size = data:byte(at) or error('Missing bytes in input.', 0), nil
  at = at + 1
  if marker < 0x80 then return marker, at end
  if marker >= 0xe0 then return marker - 256, at end
  if marker == 0xc0 then return nil, at end
  if marker == 0xc2 or marker == 0xc3 then return marker == 0xc3, at end
  if NUMBERS[marker] then return struct.unpack(NUMBERS[marker], data, at) end
  if marker < 0xc0 then
    size = marker % (marker < 0xa0 and 16 or 32)
  else
    size, at = struct.unpack(SIZES[marker] or error('Bad data format in input.', 0), data, at)
  end
  if marker >= 0xa0 and marker < 0xdc then
    if at + size - 1 > #data then error('Missing bytes in input.', 0) end
    return data:sub(at, at + size - 1), at + size
  end
  local items, is_map = {}, marker < 0x90 or marker >= 0xde
  for position = 1, size do
    local key = position
    if is_map then key, at = unpack_one(data, at) end
    items[key], at = unpack_one(data, at)
  end
  return items, at
end

return {
  pack = function(...)
    local values, parts = {...}, {}
    for at = 1, select('#', ...) do pack_one(values[at], parts, 0) end
    return table.concat(parts)
  end,
  unpack = function(data)
    local values, count, at = {}, 0, 1
    while at <= #data do
      count = count + 1
      values[count], at = unpack_one(data, at)
    end
    return unpack(values, 1, count)
  end,
}
