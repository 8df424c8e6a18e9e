/** The pages of a list. The page is in the address, as in `#/runs?page=2`, so that Back finds it. */
import { Pagination } from "@mantine/core";
import { useHash } from "@mantine/hooks";
import { useEffect } from "react";

const linkToPage = (page: number) =>
  location.hash.split("?")[0] + (page > 1 ? `?page=${page}` : "");

export function usePage(): number {
  const [hash] = useHash({ getInitialValueInEffect: false });
  return Number(/\?page=([1-9]\d{0,8})$/.exec(hash)?.[1] ?? 1);
}

export function Pages({ total, size }: { total: number; size: number }) {
  const page = usePage();
  const last = Math.max(1, Math.ceil(total / size));
  useEffect(() => {
    if (page > last) location.replace(linkToPage(last));
  }, [page, last]);
  return (
    <Pagination
      hideWithOnePage
      size="sm"
      p="sm"
      mx="auto"
      total={last}
      value={page}
      onChange={(next) => (location.hash = linkToPage(next))}
      getControlProps={(control) => ({ "aria-label": `${control} page` })}
    />
  );
}
