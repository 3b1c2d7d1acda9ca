-- Reading entries: by ranges, by ranks and by ids.

local FORWARD, BACKWARD, COUNT = 0, 1, 2

local function backwards(rows)
  for at = 1, math.floor(#rows / 2) do
    rows[at], rows[#rows + 1 - at] = rows[#rows + 1 - at], rows[at]
  end
  return rows
end

-- Entries of one size are joined, which makes them quicker to send and to parse. The strings stay
-- short, since Lua hashes a long one several times while it builds it.
local function bundle(pieces, rows, joined)
  if joined == '0' then
    pieces[#pieces + 1] = rows
    return
  end
  for first = 1, #rows, 200 do
    pieces[#pieces + 1] = table.concat(rows, '', first, math.min(first + 199, #rows))
  end
end

-- Each range has a way to go, how many entries to skip and how many to take. Once they pass the
-- budget, that range and the later ones give only their first ranks. Entries go back in order.
function ops.ranges(budget, joined, bounds, plans)
  local counts, starts, pieces, at, place = {}, {}, {}, 1, 1
  local left, sub, read = tonumber(budget), string.sub, struct.unpack
  local too_many = digits(left + 1)
  for number = 1, #plans / 25 do
    local low_size, high_size, skip, take, way
    low_size, high_size, skip, take, way, place = read('<I4I4ddB', plans, place)
    local low = sub(bounds, at, at + low_size - 1)
    local high = sub(bounds, at + low_size, at + low_size + high_size - 1)
    local rows, start, count
    at = at + low_size + high_size
    if way ~= COUNT and skip == 0 and left >= 0 then
      local most = take <= left and digits(take) or too_many
      rows = way == FORWARD and call('ZRANGEBYLEX', ORDER, low, high, 'LIMIT', '0', most)
        or backwards(call('ZREVRANGEBYLEX', ORDER, high, low, 'LIMIT', '0', most))
      count = #rows
    end
    if not rows or count > left then
      local all = call('ZLEXCOUNT', ORDER, low, high)
      count, start = math.min(math.max(all - skip, 0), take), 0
      if way ~= COUNT and count > 0 then
        start = size[ORDER] - call('ZLEXCOUNT', ORDER, low, '+')
          + (way == FORWARD and skip or all - skip - count)
      end
      rows = way ~= COUNT and count <= left and entries_at(start, count)
    end
    counts[number] = count
    if way ~= COUNT then left = left - count end
    if left < 0 then
      starts[#starts + 1] = start
    elseif rows and count > 0 then
      bundle(pieces, rows, joined)
    end
  end
  return {size[ORDER], counts, starts, pieces}
end

-- Ranks hold only in the version in which they were found.
function ops.slices(version, joined, windows)
  local pieces = {}
  if call('HGET', META, 'version') == version then
    for place = 1, #windows, 16 do
      local start, count = struct.unpack('<dd', windows, place)
      bundle(pieces, entries_at(start, count), joined)
    end
  end
  return pieces
end

-- Each id's value, or an empty string.
function ops.get(blob, id_sizes)
  local values = call('HMGET', IDS, unpack(split(blob, id_sizes)))
  for at = 1, #values do values[at] = values[at] or '' end
  return values
end

function ops.ranks(blob, id_sizes)
  local values, ranks = ops.get(blob, id_sizes), {}
  for at, id in ipairs(split(blob, id_sizes)) do
    ranks[at] = values[at] ~= '' and call('ZRANK', ORDER, values[at] .. id) or -1
  end
  return {values, ranks}
end

function ops.scan(cursor, count)
  local page, ids = call('HSCAN', IDS, cursor, 'COUNT', count), {}
  for at = 1, #page[2], 2 do ids[#ids + 1] = page[2][at] end
  return {page[1], ids}
end
