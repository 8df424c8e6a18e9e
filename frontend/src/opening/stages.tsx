/** The introduction's five stages: what each asks for, and the net that it is done on. */
import type { ReactNode } from "react";
import type { Run } from "../api/types";
import { figure, percent } from "../ui/format";

export const PROGRESS_KEY = "opening";

export const linkToStage = (index: number) => `#/introduction/${index + 1}`;

/** A loss that only a line between the two clouds reaches. */
export const GOOD_LOSS = 0.1;
const GOOD_ACCURACY = 0.95;

/** What the person has done so far. */
export interface Deeds {
  /** The lowest loss of their own line. */
  best: number | null;
  /** The run on show, once it has finished. */
  run: Run | null;
  walked: boolean;
}

export interface Stage {
  title: string;
  /** Part of a spec. */
  net: { data: { id: string } };
  /** Whether the net of the stage before will do, as the person left it. */
  continues?: boolean;
  text: ReactNode;
  task: ReactNode;
  /** What there is to learn, once the task is done. */
  finding: (deeds: Deeds) => ReactNode;
}

/** Plain gradient descent on all 400 training points, unscaled, so that the loss is the line's own. */
const oneNeuron = (id: string, epochs: number) => ({
  seed: 2, // its first line has the colours the wrong way round, so there is much to watch
  data: { id, normalize: "none" },
  optimizer: { type: "sgd", learning_rate: 1 },
  training: { batch_size: 400, epochs, steps_per_second: epochs / 5, validate_every: 5 },
});
const [ON_BLOBS, ON_CIRCLE] = [oneNeuron("blobs", 50), oneNeuron("circle", 400)];

const accuracy = (run: Run) => run.validation?.accuracy ?? 0;

export const STAGES: Stage[] = [
  {
    title: "Be the neuron",
    net: ON_BLOBS,
    text: (
      <>
        A <b>neuron</b> draws one straight line. It guesses orange on one side and blue on the
        other. The <b>loss</b> is one number that says how bad its guesses are.
      </>
    ),
    task: `Drag the line’s two handles until the loss is under ${GOOD_LOSS}.`,
    finding: ({ best }) =>
      best !== null &&
      best < GOOD_LOSS &&
      "You have trained a neuron by hand: you changed its three numbers until the loss was low.",
  },
  {
    title: "Let gradient descent do it",
    net: ON_BLOBS,
    text: (
      <>
        This neuron starts with a random line. <b>Gradient descent</b> works out which way to nudge
        each of its numbers to lower the loss, takes that small <b>step</b>, and repeats. The chart
        calls the loss by its other name, <b>cost</b>.
      </>
    ),
    task: "Press Play, and watch the line turn as the cost falls.",
    finding: ({ run, best }) =>
      run &&
      `It gets ${percent(accuracy(run))} right, on points that it never trained on. ` +
        (best === null ? "" : `Compare its cost with your lowest loss, ${figure(best)}.`),
  },
  {
    title: "Where one neuron fails",
    net: ON_CIRCLE,
    text: "Here is the same neuron with new points: a blue disc inside an orange ring.",
    task: "Where could one straight line go? Make a guess, then press Play.",
    finding: ({ run }) =>
      run &&
      !run.spec.layers.length &&
      `It gets ${percent(accuracy(run))} right, much like tossing a coin. No straight line parts a disc from its ring.`,
  },
  {
    title: "Add a layer",
    net: ON_CIRCLE,
    continues: true,
    text: (
      <>
        A <b>layer</b> is several neurons side by side. Each draws its own line, and the output
        neuron combines them into a curve.
      </>
    ),
    task: "Press the + between Input and Output, and choose Dense. Then press Play.",
    finding: ({ run }) =>
      !!run?.spec.layers.length &&
      `It gets ${percent(accuracy(run))} right. ` +
        (accuracy(run) >= GOOD_ACCURACY
          ? "In Network, each small square shows one neuron’s line. Together they fence the disc in."
          : "A fence needs at least three sides. Try one Dense layer of 3 units or more."),
  },
  {
    title: "Look inside one step",
    net: ON_CIRCLE,
    continues: true,
    text: (
      <>
        Every step has the same parts. The net guesses (<b>forward</b>), measures its <b>cost</b>,
        works out how each number affects the cost (<b>backward</b>), and nudges them all (
        <b>update</b>).
      </>
    ),
    task: "Press Walk through, beside Play, to see one step with its real numbers.",
    finding: ({ walked }) =>
      walked &&
      "The formulas can wait: the lessons explain them one by one. Even the largest nets learn by this same step.",
  },
];
