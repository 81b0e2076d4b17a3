# For reading `tshark -T json --no-duplicate-keys`.

def number:
  if . == null then null
  elif startswith("0x") then
    reduce (.[2:] | explode[] | if . > 96 then . - 87 else . - 48 end) as $digit (0; . * 16 + $digit)
  else tonumber end;

# The value of the first field with a matching name, however deep.
def field($pattern):
  first(.. | objects | to_entries[] | select(.key | test("^" + $pattern + "$")) | .value) // null;

def time:
  split(".") | (.[0] | tonumber | todate | rtrimstr("Z")) + "." + .[1][:6] + "Z";
