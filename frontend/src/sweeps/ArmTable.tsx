import { Anchor, Table, UnstyledButton } from "@mantine/core";
import { IconArrowDown, IconArrowUp } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { isCost, lessIsBetter, lineColour, type Measure, scoreWording } from "../compare/lines";
import { focusing, Swatch } from "../compare/Overlay";
import runClasses from "../runs/runs.module.css";
import { linkToRun } from "../session/address";
import { count, duration } from "../ui/format";
import classes from "./sweeps.module.css";
import { type Arm, scoreOf, type Sweep } from "./useSweep";
import { standing, VERDICTS } from "./verdict";

interface Props {
  sweep: Sweep;
  measure: Measure;
  onFocus: (index: number | null) => void;
}

interface Column {
  title: string;
  cell: (arm: Arm, index: number) => ReactNode;
  /** Lowest first at the first click; arms without a value always come last. */
  rank: (arm: Arm, index: number) => number | null;
  /** Whether the lowest rank is the highest value. */
  reversed?: boolean;
}

const STANDING = Object.keys(VERDICTS);

/** To the arm's run on the first seed. */
export const linkToArm = ({ runs: [first = ""] }: Arm) => linkToRun(first);

function scoreColumn(sweep: Sweep, measure: Measure): Column {
  const { title, format } = scoreWording(measure, sweep.metric);
  return {
    title,
    reversed: !lessIsBetter(measure, sweep.metric),
    rank(arm) {
      const { mean } = scoreOf(arm, measure);
      return mean && (lessIsBetter(measure, sweep.metric) ? mean : -mean);
    },
    cell(arm) {
      const { mean, spread } = scoreOf(arm, measure);
      return (
        <>
          {format(mean)}
          {spread !== null && <span className={classes.spread}> ± {format(spread)}</span>}
        </>
      );
    },
  };
}

function columnsOf(sweep: Sweep, measure: Measure): Column[] {
  const other = measure.replace(/cost|accuracy/, isCost(measure) ? "accuracy" : "cost") as Measure;
  const name = (arm: Arm, index: number) => (
    <>
      <Swatch colour={lineColour(index, sweep.arms.length)} />
      <Anchor href={linkToArm(arm)} size="sm" title="Open in the playground">
        {arm.label}
      </Anchor>
    </>
  );
  const against = (arm: Arm) => (
    <span className={classes.verdict} data-verdict={scoreOf(arm, measure).verdict}>
      {standing(sweep, arm, measure)}
    </span>
  );
  const time = ({ seconds }: Arm) => (seconds === null ? "–" : duration(seconds));
  return [
    { title: "Arm", cell: name, rank: (_, index) => index },
    scoreColumn(sweep, measure),
    {
      title: "Against the best",
      cell: against,
      rank: (arm) => STANDING.indexOf(scoreOf(arm, measure).verdict),
    },
    scoreColumn(sweep, other),
    { title: "Parameters", cell: (arm) => count(arm.parameters), rank: (arm) => arm.parameters },
    { title: "Time", cell: time, rank: (arm) => arm.seconds },
    {
      title: sweep.folds ? "Folds done" : "Seeds done",
      cell: (arm) => `${arm.finished} of ${arm.runs.length}`,
      rank: (arm) => arm.finished,
    },
  ];
}

export function ArmTable({ sweep, measure, onFocus }: Props) {
  const [{ by, sign }, setOrder] = useState({ by: 0, sign: 1 });
  const columns = columnsOf(sweep, measure);
  const rows = sweep.arms
    .map((arm, index) => ({ arm, index, rank: columns[by]?.rank(arm, index) ?? null }))
    .sort((a, b) =>
      a.rank === null || b.rank === null
        ? Number(a.rank === null) - Number(b.rank === null)
        : sign * (a.rank - b.rank),
    );
  const rising = sign > 0 !== !!columns[by]?.reversed;
  const Arrow = rising ? IconArrowUp : IconArrowDown;
  return (
    <Table.ScrollContainer type="native" minWidth={0}>
      <Table
        horizontalSpacing={14}
        verticalSpacing={5}
        className={runClasses.wide}
        aria-label="Arms"
      >
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ title }, i) => (
              <Table.Th
                key={title}
                aria-sort={i === by ? (rising ? "ascending" : "descending") : undefined}
              >
                <UnstyledButton
                  className={classes.sorter}
                  onClick={() => setOrder({ by: i, sign: i === by ? -sign : 1 })}
                >
                  {title}
                  <Arrow size={12} aria-hidden opacity={i === by ? 1 : 0} />
                </UnstyledButton>
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map(({ arm, index }) => (
            <Table.Tr key={index} className={classes.arm} {...focusing(index, onFocus)}>
              {columns.map(({ title, cell }) => (
                <Table.Td key={title}>{cell(arm, index)}</Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
