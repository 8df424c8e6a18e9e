import { useEffect, useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { answer, api, useConnection } from "../api/client";
import type { Spec, Wire } from "../api/types";
import { useShownSpec } from "./subject";

const SETTLE_MS = 30;

/** The draft's data as pictures. Null until they come, and while the data isn't downloaded. */
export function usePreview(): Wire["Preview"] | null {
  const { data, seed, augmentation, loss } = useShownSpec();
  const { id } = data;
  const body = JSON.stringify({ data, seed, augmentation, loss: { type: loss.type } });
  const atHand = useCatalogue(({ datasets }) => datasets.find((one) => one.id === id)?.available);
  const online = useConnection() === "online";
  const [seen, setSeen] = useState<{ id: string; preview: Wire["Preview"] } | null>(null);
  useEffect(() => {
    if (!atHand || !online) return;
    let wanted = true;
    const timer = setTimeout(() => {
      answer(api.POST("/api/datasets/preview", { body: JSON.parse(body) as Spec })).then(
        (preview) => wanted && setSeen({ id, preview }),
        () => {}, // the setting at fault says why itself
      );
    }, SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [id, body, atHand, online]);
  return seen?.id === id ? seen.preview : null;
}
