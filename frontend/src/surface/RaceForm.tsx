import { Button, Checkbox } from "@mantine/core";
import { useState } from "react";
import type { Spec, Wire } from "../api/types";
import { currentSpec } from "../draft/store";
import { NumberField } from "../settings/NumberField";
import { fieldAt, variants } from "../settings/schema";
import classes from "./surface.module.css";

const STEPS = 100;
const RATES = { sgd: 0.7, momentum: 0.7, adagrad: 0.7, rmsprop: 0.2, adam: 0.3 };
type Racer = keyof typeof RATES;

/** Who takes part, and at what learning rate. */
export function RaceForm({ onRace }: { onRace: (race: Wire["Race"]) => void }) {
  const [rates, setRates] = useState(RATES);
  const [entered, setEntered] = useState<string[]>(["sgd", "momentum", "rmsprop", "adam"]);
  const titles = variants(fieldAt(currentSpec(), ["optimizer"]));
  const schema = fieldAt(currentSpec(), ["optimizer", "learning_rate"]);
  const racers = Object.keys(RATES) as Racer[];
  const optimizers = racers
    .filter((type) => entered.includes(type))
    .map((type) => ({ type, learning_rate: rates[type] }) as Spec["optimizer"]);
  return (
    <>
      <fieldset className={classes.racers}>
        <legend>Race optimizers</legend>
        <p>{STEPS} steps from one start, at these rates:</p>
        {racers.map((type) => (
          <div key={type} className={classes.racer}>
            <Checkbox
              size="xs"
              checked={entered.includes(type)}
              onChange={({ target }) =>
                setEntered(
                  target.checked ? [...entered, type] : entered.filter((one) => one !== type),
                )
              }
              label={titles.get(type)?.title}
            />

            <NumberField
              schema={{ ...schema, title: `Learning rate of ${titles.get(type)?.title}` }}
              value={rates[type]}
              onChange={(rate) => setRates({ ...rates, [type]: rate ?? RATES[type] })}
            />
          </div>
        ))}
      </fieldset>
      <Button
        size="xs"
        disabled={!entered.length}
        onClick={() => onRace({ optimizers, steps: STEPS })}
      >
        Race
      </Button>
    </>
  );
}
