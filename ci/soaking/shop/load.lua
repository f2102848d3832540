-- Sends requests at a steady pace. Prints the second of each wrong response, and then the totals.
local pause = 0

function init(arguments)
  pause = tonumber(arguments[1])
end

function delay()
  return pause
end

function response(status, headers, body)
  if status ~= 200 or not body:find("20 lines cost 2870 in release", 1, true) then
    io.write("wrong ", os.time(), " ", status, "\n")
  end
end

function done(summary)
  local errors = summary.errors
  io.write("totals ", summary.requests, " ", errors.connect + errors.read + errors.write + errors.timeout, "\n")
end
