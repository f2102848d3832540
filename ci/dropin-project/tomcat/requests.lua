-- wrk runs for a time. This ends it after a number of responses, so that each VM does the same work.
local wanted, seen = 0, 0

function init(arguments)
  wanted = tonumber(arguments[1])
end

function response(status, headers, body)
  if status ~= 200 or not body:find("<td>20<td>400", 1, true) then
    print("bad response: " .. status .. "\n" .. body)
    os.exit(1)
  end
  seen = seen + 1
  if seen == wanted then
    print(seen .. " responses, the last:" .. body)
    os.exit(0)
  end
end
