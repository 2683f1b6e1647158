(* shapes SHAPE OBJECTS: builds a heap and says so. After a line of input it prints the seconds that
   Gc.full_major takes. *)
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

(* Replaces bindings until a major cycle ends, and a little longer, so the sweep is half done. *)
let churn count =
  let table = table count in
  let replace () =
    let key = string_of_int (1 + Random.int (count / 3)) in
    Hashtbl.remove table key;
    Hashtbl.add table key (count, Random.bits ())
  in
  let cycles () = (Gc.quick_stat ()).major_collections in
  let first = cycles () in
  while cycles () < first + 2 do
    for _ = 1 to 1000 do replace () done
  done;
  for _ = 1 to count / 100 do replace () done;
  table

let build count = function
  | "tree" -> Obj.repr (tree count)
  | "list" -> Obj.repr (List.init count Fun.id)
  | "table" -> Obj.repr (table count)
  | "churn" -> Obj.repr (churn count)
  | _ -> Obj.repr (graph count)

let time_full_major () =
  let start = Sys.time () in
  Gc.full_major ();
  Sys.time () -. start

let () =
  let heap = build (int_of_string Sys.argv.(2)) Sys.argv.(1) in
  print_endline "ready";
  ignore (read_line ());
  Printf.printf "%f\n%!" (List.fold_left min infinity (List.init 3 (fun _ -> time_full_major ())));
  ignore (read_line ());
  ignore (Sys.opaque_identity heap)
