import { createContext, use } from "react";
import type { Schemas } from "../api/client";

type Me = Schemas["Me"];

const ROLES: Me["role"][] = ["viewer", "operator", "admin"];

export const MeContext = createContext<Me>({ username: "", role: "viewer", sandbox: false });

export const useMe = () => use(MeContext);

/** Whether to offer what needs this role. The server checks for itself. */
export const useMay = (role: Me["role"]) => ROLES.indexOf(useMe().role) >= ROLES.indexOf(role);
