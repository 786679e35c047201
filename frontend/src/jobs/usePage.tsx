import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { Pager } from "../ui/Pager";

/** Options for a paged query: the old page stays until the next has arrived. */
export const PAGED = { placeholderData: keepPreviousData };

/** A place in a list that the server pages. It goes back to the start when `filter` changes. */
export function usePage(filter = "", limit = 100) {
  const [place, setPlace] = useState({ filter, offset: 0 });
  const offset = place.filter === filter ? place.offset : 0;
  return {
    query: { offset, limit },
    pager: (total = 0) => (
      <Pager
        offset={offset}
        limit={limit}
        total={total}
        onChange={(next) => setPlace({ filter, offset: next })}
      />
    ),
  };
}
