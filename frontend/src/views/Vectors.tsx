/** The vectors that a net has learned for its tokens, and for their positions. */
import { TextInput } from "@mantine/core";
import { api } from "../api/client";
import { count, minus, percent } from "../ui/format";
import { Frame } from "./Frame";
import { hasWords, visible } from "./passage";
import { Picture } from "./Picture";
import lists from "./sequences.module.css";
import { keptForData } from "./store";
import { useOutline } from "./subject";
import classes from "./transformer.module.css";
import { useView } from "./useView";

const MOST_WORDS = 50; // more would cover one another

const useSought = keptForData("tokens", "");

export function Tokens() {
  const [sought, setSought] = useSought();
  const words = hasWords(useOutline());
  const find = words ? sought.trim().toLowerCase() : sought;
  const [frame, view, answered] = useView(
    (at) => api.POST("/api/runs/{id}/views/tokens", { ...at, body: { find } }),
    find,
  );
  const tokens = view?.tokens ?? [];
  const picked = tokens.find(({ token }) => token === find);
  const near = new Set(picked?.neighbours.map(({ token }) => token));
  const shown = tokens.filter(
    (one, i) => !words || i < MOST_WORDS || one === picked || near.has(one.token),
  );
  const reach = Math.max(1e-9, ...shown.flatMap(({ x, y }) => [Math.abs(x), Math.abs(y)]));
  const place = (value: number) => `${50 + (46 * value) / reach}%`;
  const caption = picked ? (
    <span>
      Nearest to <b>{visible(picked.token)}</b>, by cosine:{" "}
      {picked.neighbours.map(({ token, similarity }) => (
        <span key={token} className={classes.neighbour}>
          <b>{visible(token)}</b> {minus(similarity.toFixed(2))}
        </span>
      ))}
    </span>
  ) : (
    view &&
    `Tokens that are used alike lie close. This plane holds ${percent(view.explained)} of their spread. Click one for its neighbours.`
  );
  return (
    <Frame {...frame} caption={caption}>
      <div className={lists.stack}>
        <TextInput
          size="xs"
          aria-label="Token to find"
          placeholder={words ? "Find a word" : "Find a character"}
          maxLength={200}
          spellCheck={false}
          value={sought}
          error={!!find && answered === find && !picked && "That isn’t in the vocabulary."}
          onChange={({ currentTarget: { value } }) => setSought(() => value)}
        />
        <div className={classes.map} role="group" aria-label="Map of the tokens">
          {shown.map(({ token, x, y }) => (
            <button
              key={token}
              type="button"
              tabIndex={-1}
              aria-pressed={token === find}
              data-near={near.has(token) || undefined}
              style={{ left: place(x), top: place(-y) }}
              onClick={() => setSought(() => (token === find ? "" : token))}
            >
              {visible(token)}
            </button>
          ))}
        </div>
      </div>
    </Frame>
  );
}

export function Positions() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/positions", at));
  const caption =
    "Each row is a position, the first at the top. Orange is positive, and blue negative.";
  return (
    <Frame {...frame} caption={caption}>
      {view && (
        <div className={classes.positions}>
          <figure>
            <Picture of={view.vectors} label="The vector of each position" />
            <figcaption>The {count(view.features)} numbers that are added</figcaption>
          </figure>
          <figure>
            <Picture of={view.similarities} label="The cosine between each two positions" />
            <figcaption>How alike the {count(view.steps)} positions are</figcaption>
          </figure>
        </div>
      )}
    </Frame>
  );
}
