(* The twin of values.c: the same data, through compare, Hashtbl.hash_param and Marshal. *)
type tree = Leaf | Node of tree * int * tree
type record = { id : int; name : string; weight : float }

let rec list index cells = if index = 1_000_000 then cells else list (index + 1) (index :: cells)
let rec tree depth = if depth = 0 then Leaf else Node (tree (depth - 1), depth, tree (depth - 1))
let name id = Printf.sprintf "customer-%d" id
let record id = { id; name = name id; weight = float id /. 4. }

let shuffled () =
  let table = Array.make 200_000 (record 0) and names = Array.init 1000 name in
  for id = 0 to 199_999 do
    table.(id * 77773 mod 200_000) <- { id; name = names.(id mod 1000); weight = float id /. 4. }
  done;
  table

let rec nanoseconds repetitions operation =
  let start = Sys.time () in
  for _ = 1 to repetitions do
    ignore (Sys.opaque_identity (operation ()))
  done;
  let seconds = Sys.time () -. start in
  if seconds >= 0.03 then seconds *. 1e9 /. float repetitions
  else nanoseconds (2 * repetitions) operation

let measure make =
  let left = make () in
  let right = make () in
  Gc.full_major ();
  Printf.printf "%.1f " (nanoseconds 1 (fun () -> assert (compare left right = 0)));
  Printf.printf "%.1f " (nanoseconds 1 (fun () -> Hashtbl.hash_param 256 256 left));
  Printf.printf "%.1f " (nanoseconds 1 (fun () -> Marshal.to_string left []));
  let bytes = Marshal.to_string left [] in
  Printf.printf "%.1f\n" (nanoseconds 1 (fun () -> Marshal.from_string bytes 0));
  ignore (Sys.opaque_identity (left, right))

let () =
  match Sys.argv.(1) with
  | "list" -> measure (fun () -> list 0 [])
  | "tree" -> measure (fun () -> tree 20)
  | "records" -> measure (fun () -> Array.init 200_000 record)
  | "shuffled" -> measure shuffled
  | "floats" -> measure (fun () -> Array.init 1_000_000 (fun index -> float index /. 4.))
  | "key" -> measure (fun () -> record 123456)
  | shape -> failwith shape
