import { dataset } from "../api/catalogue";
import type { Wire } from "../api/types";
import { figure, percent } from "../ui/format";

export const accuracyText = (value: number | null | undefined, regression: boolean) =>
  regression ? `R² ${figure(value)}` : percent(value);

export const markText = ({ validation, data }: Wire["Mark"]) =>
  accuracyText(validation?.accuracy, dataset(data)?.task === "regression");
