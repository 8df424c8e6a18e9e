import { useHash } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { useConnection } from "../api/client";
import { OwnData } from "../data/own/OwnData";
import { NoToken, Waiting } from "./Gate";
import { Header } from "./Header";
import { route } from "./routes";
import classes from "./shell.module.css";

/** `started` settles once there is a draft to show, or it is clear that there is no token. */
export function App({ started }: { started: Promise<void> }) {
  const [ready, setReady] = useState(false);
  const [hash] = useHash({ getInitialValueInEffect: false });
  const connection = useConnection();
  useEffect(() => void started.then(() => setReady(true)), [started]);
  const [tab, page] = !ready || connection === "no token" ? [] : route(hash);
  return (
    <div className={classes.app}>
      <Header page={tab} />
      <main>
        {page}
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
