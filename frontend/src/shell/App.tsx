import { useHash } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { useConnection } from "../api/client";
import { OwnData } from "../data/own/OwnData";
import { RunsPage } from "../runs/RunsPage";
import { NoToken, Waiting } from "./Gate";
import { Header } from "./Header";
import { Playground } from "./Playground";
import classes from "./shell.module.css";

/** `started` settles once there is a draft to show, or it is clear that there is no token. */
export function App({ started }: { started: Promise<void> }) {
  const [ready, setReady] = useState(false);
  const [hash] = useHash({ getInitialValueInEffect: false });
  const connection = useConnection();
  useEffect(() => void started.then(() => setReady(true)), [started]);
  const page =
    !ready || connection === "no token" ? null : hash === "#/runs" ? "runs" : "playground";
  return (
    <div className={classes.app}>
      <Header page={page} />
      <main>
        {page === "playground" && <Playground />}
        {page === "runs" && <RunsPage />}
        {!page &&
          (connection === "no token" ? (
            <NoToken />
          ) : (
            <Waiting offline={connection === "offline"} />
          ))}
      </main>
      {page && <OwnData />}
    </div>
  );
}
