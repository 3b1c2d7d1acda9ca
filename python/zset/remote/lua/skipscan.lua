-- A skip scan over packed tuples. The first column of an entry that fails its condition tells how
-- far to jump, and an entry that passes tells where its run ends.

local FIXED_SIZES = {bool = 1, date = 4, float = 9, datetime = 9, UUID = 17}
local LOOK_AHEAD, STEP_COST = 16, 8

local function after_int(entry, at, flipped)
  local tag = entry:byte(at)
  local length = math.abs((flipped and 255 - tag or tag) - 128)
  if length < 126 then return at + 1 + length end
  length = struct.unpack('>I4', entry, at + 1)
  return at + 5 + (tag < 128 and 2 ^ 32 - 1 - length or length)
end

-- Where the column after the one at `at` starts.
local function after_value(kind, entry, at)
  local tag = entry:byte(at)
  if tag == 0 then return at + 1 end
  if kind == 'int' then return after_int(entry, at, false) end
  if kind == 'str' or kind == 'bytes' then return entry:find('\0', at, true) + 1 end
  if kind ~= 'Decimal' then return at + FIXED_SIZES[kind] end
  if tag ~= 2 and tag ~= 4 then return at + 1 end
  return entry:find(tag == 2 and '\255' or '\0', after_int(entry, at + 1, tag == 2), true) + 1
end

-- Whether an entry matches, and the bytes at which that may next change.
local function judge(entry, kinds, conditions, backward)
  local at = 1
  for number, kind in ipairs(kinds) do
    local after, ends = after_value(kind, entry, at), conditions[number]
    if #ends > 0 then
      local value, low, high = entry:sub(at, after - 1), 0, #ends
      while low < high do -- Count the ends at or below the value.
        local middle = math.floor((low + high) / 2)
        if less(value, ends[middle + 1]) then high = middle else low = middle + 1 end
      end
      if low % 2 == 0 or number == #kinds then
        local edge = backward and (ends[low] or '') or ends[low + 1] or '\255'
        return low % 2 == 1, entry:sub(1, at - 1) .. edge
      end
    end
    at = after
  end
  return true, backward and '' or '\255'
end

-- Go on from the bytes `from`, passing over `skip` matches and then taking up to `take`. Each
-- column up to the last with a condition gives its type and its intervals' ends, as a blob and
-- sizes. Returns how many were passed over, those taken, and where to go on from, if anywhere.
function ops.find(budget, from, way, skip, take, ...)
  local given, kinds, conditions = {...}, {}, {}
  for at = 1, #given, 3 do
    kinds[#kinds + 1], conditions[#kinds + 1] = given[at], split(given[at + 1], given[at + 2])
  end
  local backward, total = way == 'backward', size[ORDER]
  local near, near_start = {}, 0
  budget, skip, take = tonumber(budget), tonumber(skip), tonumber(take)

  -- Positions count from the end at which the scan starts.
  local function position_of(edge)
    return backward and total - count_below(edge) or count_below(edge)
  end
  local function entry_at(position)
    if not near[position - near_start + 1] then
      near, near_start = entries_at(position, LOOK_AHEAD, backward), position
    end
    return near[position - near_start + 1]
  end

  local position, passed, found = position_of(from), 0, {}
  while position < total and #found < take do
    local entry = entry_at(position)
    if budget <= 0 then return {passed, found, backward and entry .. '\0' or entry} end
    local matches, edge = judge(entry, kinds, conditions, backward)
    local stop = position + 1
    if stop < total and less(entry_at(stop), edge) ~= backward then stop = position_of(edge) end
    if matches then
      local skipped = math.min(skip - passed, stop - position)
      local count = math.min(take - #found, stop - position - skipped, budget)
      if count == 1 and skipped == 0 then
        found[#found + 1] = entry
      elseif count > 0 then
        local rows = entries_at(position + skipped, count, backward)
        for at = 1, #rows do found[#found + 1] = rows[at] end
      end
      stop, passed, budget = position + skipped + count, passed + skipped, budget - count
    end
    position, budget = stop, budget - STEP_COST
  end
  return {passed, found}
end
