-- For wrk: posts its argument, if it has one, and ends with a line of JSON. Times are in microseconds.
function init(args)
  if args[1] then
    wrk.method, wrk.body = "POST", args[1]
    wrk.headers["content-type"] = "application/json"
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "duration": %d, "p99": %d, "failed": %d}', summary.requests, summary.duration,
    latency:percentile(99), errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
