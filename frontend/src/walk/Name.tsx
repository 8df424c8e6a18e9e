/** A name from the server, such as "V_dW[1] new", with its subscript and its layer raised. */
export function Name({ name }: { name: string }) {
  const [, owner, letter, layer, when] = /^(?:(\w)_)?([^[ ]+)(\[.*\])?(.*)$/.exec(name) ?? [];
  const symbol = (
    <>
      <i>{letter}</i>
      {layer && <sup>{layer}</sup>}
    </>
  );
  return (
    <span>
      {owner && <i>{owner}</i>}
      {owner ? <sub>{symbol}</sub> : symbol}
      {when}
    </span>
  );
}
