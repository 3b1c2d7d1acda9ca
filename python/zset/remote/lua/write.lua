-- The writes that every index has.

local function discard(ids, entries)
  permit('ZREM', ORDER)
  if LEVELS then hooks.permit_mending() end
  change('HDEL', IDS, ids)
  change('ZREM', ORDER, entries)
  if LEVELS then hooks.mend({}, entries) end
  log(-1, entries, 1)
  changed = #entries > 0
  return #entries
end

function ops.put(only, next_id, id_blob, id_sizes, value_blob, value_sizes)
  local ids = split(id_blob, id_sizes)
  return store(next_id, ids, split(value_blob, value_sizes), call('HMGET', IDS, unpack(ids)), only)
end

-- Store a value if the one held is `expected`, which is empty for none. Returns the one held.
function ops.swap(next_id, id, value, expected)
  local old = call('HGET', IDS, id)
  if (old or '') == expected then store(next_id, {id}, {value}, {old}) end
  return old or ''
end

function ops.remove(blob, id_sizes)
  local ids, entries, seen = split(blob, id_sizes), {}, {}
  for at, old in ipairs(call('HMGET', IDS, unpack(ids))) do
    local id = ids[at]
    if old and not seen[id] then entries[#entries + 1], seen[id] = old .. id, true end
  end
  return discard(ids, entries)
end

-- Remove an id, if its value is `expected` or none is given. Returns the value that went.
function ops.pop(id, expected)
  local old = call('HGET', IDS, id)
  if not old or (expected and old ~= expected) then return '' end
  discard({id}, {old .. id})
  return old
end

-- Remove the first `count` entries of a range. Returns them, and how many the range has left.
function ops.pop_range(low, high, count, value_size)
  local entries, ids = call('ZRANGEBYLEX', ORDER, low, high, 'LIMIT', '0', count), {}
  local left = call('ZLEXCOUNT', ORDER, low, high) - #entries
  for at, entry in ipairs(entries) do ids[at] = entry:sub(value_size + 1) end
  discard(ids, entries)
  return {entries, left}
end

-- Set aside `count` new ids, from no lower than `least`. Returns the first, or nothing if they
-- would pass int64. The sum is made in halves, since Lua's numbers have 53 bits.
function ops.reserve(least, count)
  local first = call('HGET', META, 'next') or NO_IDS_YET
  if less(first, least) then first = least end
  local high, low = struct.unpack('>I4I4', first)
  high, low = high + math.floor((low + count) / 2 ^ 32), (low + count) % 2 ^ 32
  if high > 2 ^ 31 or (high == 2 ^ 31 and low > 0) then return '' end
  note('next', struct.pack('>I4I4', high, low))
  return first
end
