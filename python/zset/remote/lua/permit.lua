-- A script does not roll back, so it asks for each command that will follow its first write.

local call = redis.call

local function permit(command, key)
  if not redis.acl_check_cmd(command, key, key, key) then
    error({err = 'NOPERM this user may not run ' .. command .. ' on ' .. key})
  end
end

