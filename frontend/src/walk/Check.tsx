import { Table } from "@mantine/core";
import { api, ofRunAt } from "../api/client";
import { useApi } from "../api/queries";
import { Awaited } from "../ui/Awaited";
import { plural } from "../ui/format";
import { Formula } from "../ui/Formula";
import { Name } from "./Numbers";
import type { Moment } from "./Walk";
import classes from "./walk.module.css";

const VERDICTS = {
  agrees: "The gradients are right",
  unclear: "It can’t be told here",
  differs: "A gradient is wrong",
};
const SLOPE = String.raw`\frac{\partial J}{\partial \theta} \approx \frac{J(\theta + \varepsilon) - J(\theta - \varepsilon)}{2 \varepsilon}`;

export function Check({ id, step }: Moment) {
  const { data: body, error } = useApi(["gradient check", id, step], (signal) =>
    api.GET("/api/runs/{id}/walk/check", { ...ofRunAt(id, step), signal }),
  );
  if (!body) return <Awaited error={error?.message} height={300} />;
  const agreeing = body.operations.filter(({ outcome }) => outcome === "agrees").length;
  const rows = body.slopes.map((slope) => [
    <>
      <Name name={slope.parameter} /> at {slope.index.join(", ")}
    </>,
    slope.backpropagation.toPrecision(5),
    slope.numerical.toPrecision(5),
    slope.epsilon.toPrecision(1),
    slope.difference.toExponential(0),
    slope.agrees ? "agrees" : body.verdict === "differs" ? "differs" : "can’t be measured",
  ]);
  return (
    <div className={classes.stop}>
      <div className={classes.words}>
        <div role="status">
          <h3 data-verdict={body.verdict}>{VERDICTS[body.verdict]}</h3>
        </div>
        <p>{body.message}</p>
        <Formula tex={SLOPE} />
        <p>
          The table nudges the number with the largest gradient in each parameter, on{" "}
          {plural(body.batch, "example")}. Since rounding and kinks can blur that, each operation is
          also checked by itself: {agreeing} of {body.operations.length} agree.
        </p>
      </div>
      <Table
        tabularNums
        fz="xs"
        data={{
          head: ["θ", "Backpropagation", "Numerical", "ε", "Difference", "Result"],
          body: rows,
        }}
      />
    </div>
  );
}
