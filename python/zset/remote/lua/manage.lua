-- The ops that every class has.

function ops.about()
  local next_id, facts = unpack(call('HMGET', META, 'next', 'facts'))
  return {size[ORDER], size[IDS] or 0, next_id or '', facts or '{}'}
end

-- Returns how many more writes it will take to tidy the journal away.
function ops.clear()
  local ring = call('HGET', META, 'journal') or 0
  permit('HDEL', META)
  changed = call('UNLINK', unpack(KEYS, 2)) > 0
  for key in pairs(size) do size[key] = 0 end
  call('HDEL', META, 'wear', 'decay')
  return math.ceil(ring / TIDIED_A_CALL)
end

-- Store the facts that first writes decide, if they only add to those held. Returns what stands.
function ops.decide(facts)
  local held = call('HGET', META, 'facts')
  if not includes(facts, held) then return held end
  note('facts', facts)
  return facts
end

function ops.nothing()
  return 0
end
