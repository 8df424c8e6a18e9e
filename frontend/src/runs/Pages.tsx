import { Pagination } from "@mantine/core";
import { useEffect } from "react";
import { linkWith, useListParams } from "./listAddress";

const linkToPage = (page: number) => linkWith({ page: page > 1 ? String(page) : "" });

export const usePage = () => Number(/^[1-9]\d{0,8}$/.exec(useListParams().get("page") ?? "") ?? 1);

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
