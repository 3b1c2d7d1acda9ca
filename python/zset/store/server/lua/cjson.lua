-- A script's cjson. It is given the decoder, and the value that stands for null.

local decode, null = ...
local MAX_DEPTH = 1000
local ESCAPES = {
  ['"'] = '\\"', ['\\'] = '\\\\', ['/'] = '\\/',
  ['\b'] = '\\b', ['\f'] = '\\f', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t',
}

local function escaped(character)
  return ESCAPES[character] or string.format('\\u%04x', character:byte())
end

local function quoted(text)
  return '"' .. text:gsub('[%c"\\/]', escaped) .. '"'
end

-- The length of a table whose keys are all positions, and 0 for any other.
local function array_length(value)
  local last, count = 0, 0
  for key in pairs(value) do
    if type(key) ~= 'number' or key < 1 or key % 1 ~= 0 then return 0 end
    last, count = math.max(last, key), count + 1
  end
  if last > 10 and last > 2 * count then
    error('Cannot serialise table: excessively sparse array', 0)
  end
  return last
end

local function encode(value, depth)
  local kind = type(value)
  if value == nil or value == null then return 'null' end
  if kind == 'boolean' then return tostring(value) end
  if kind == 'string' then return quoted(value) end
  if kind == 'number' then
    if value - value ~= 0 then error('Cannot serialise number: must not be NaN or Inf', 0) end
    return string.format('%.14g', value)
  end
  if kind ~= 'table' then error('Cannot serialise ' .. kind .. ': type not supported', 0) end
  if depth > MAX_DEPTH then error('Cannot serialise, excessive nesting (' .. depth .. ')', 0) end
  local parts, length = {}, array_length(value)
  if length > 0 then
    for at = 1, length do parts[at] = encode(rawget(value, at), depth + 1) end
    return '[' .. table.concat(parts, ',') .. ']'
  end
  for key, item in pairs(value) do
    if type(key) ~= 'string' and type(key) ~= 'number' then
      error('Cannot serialise ' .. type(key) .. ': table key must be a number or string', 0)
    end
    parts[#parts + 1] = quoted(tostring(key)) .. ':' .. encode(item, depth + 1)
  end
  return '{' .. table.concat(parts, ',') .. '}'
end

return {
  null = null,
  decode = function(text) return decode(text) end,
  encode = function(value) return encode(value, 1) end,
}
