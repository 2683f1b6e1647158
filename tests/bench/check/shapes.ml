(* shapes SHAPE OBJECTS: builds a heap, prints the seconds that Gc.full_major takes, and waits. *)
type tree = Leaf | Node of tree * tree
type cell = { mutable next : cell; mutable other : cell; id : int }

let rec tree count =
  if count = 0 then Leaf
  else
    let left = (count - 1) / 2 in
    Node (tree left, tree (count - 1 - left))

let table count =
  let table = Hashtbl.create 16 in
  for i = 1 to count / 3 do
    Hashtbl.replace table (string_of_int i) (i, i)
  done;
  table

(* A chain, each of whose cells also refers to a random one. *)
let graph count =
  let rec first = { next = first; other = first; id = 0 } in
  let cells = Array.init count (fun id -> { next = first; other = first; id }) in
  Array.iteri
    (fun i cell ->
      cell.next <- cells.((i + 1) mod count);
      cell.other <- cells.(Random.int count))
    cells;
  cells.(0)

let build count = function
  | "tree" -> Obj.repr (tree count)
  | "list" -> Obj.repr (List.init count Fun.id)
  | "table" -> Obj.repr (table count)
  | _ -> Obj.repr (graph count)

let time_full_major () =
  let start = Sys.time () in
  Gc.full_major ();
  Sys.time () -. start

let () =
  let heap = build (int_of_string Sys.argv.(2)) Sys.argv.(1) in
  Gc.full_major ();
  Printf.printf "%f\n%!" (List.fold_left min infinity (List.init 3 (fun _ -> time_full_major ())));
  ignore (read_line ());
  ignore (Sys.opaque_identity heap)
