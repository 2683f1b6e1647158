(* The twin of values.c: the same data, through compare, Hashtbl.hash_param and Marshal. *)
type tree = Leaf | Node of tree * int * tree
type record = { id : int; name : string; weight : float }

let rec list index cells = if index = 1_000_000 then cells else list (index + 1) (index :: cells)
let rec tree depth = if depth = 0 then Leaf else Node (tree (depth - 1), depth, tree (depth - 1))
let record id = { id; name = Printf.sprintf "customer-%d" id; weight = float id /. 4. }

let rec nanoseconds repetitions operation =
  let start = Sys.time () in
  for _ = 1 to repetitions do
    ignore (Sys.opaque_identity (operation ()))
  done;
  let seconds = Sys.time () -. start in
  if seconds >= 0.05 then seconds *. 1e9 /. float repetitions
  else nanoseconds (2 * repetitions) operation

let measure make =
  let left = make () in
  let right = make () in
  Gc.full_major ();
  Printf.printf "%.1f " (nanoseconds 1 (fun () -> assert (compare left right = 0)));
  Printf.printf "%.1f " (nanoseconds 1 (fun () -> Hashtbl.hash_param 256 256 left));
  Printf.printf "%.1f\n" (nanoseconds 1 (fun () -> Marshal.to_string left []))

let () =
  match Sys.argv.(1) with
  | "list" -> measure (fun () -> list 0 [])
  | "tree" -> measure (fun () -> tree 20)
  | "records" -> measure (fun () -> Array.init 200_000 record)
  | "floats" -> measure (fun () -> Array.init 1_000_000 (fun index -> float index /. 4.))
  | "key" -> measure (fun () -> record 123456)
  | shape -> failwith shape
